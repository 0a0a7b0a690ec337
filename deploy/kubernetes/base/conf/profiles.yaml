# Laid over the shipped conf/profiles.yaml. A component that you add needs a Deployment too.
profiles: {}
