# Laid over the shipped conf/settings.yaml. Name your bucket; its credentials go in the Secret millpond-s3.
archive: s3://YOUR_BUCKET/millpond/archive
snapshots: s3://YOUR_BUCKET/millpond/snapshots
