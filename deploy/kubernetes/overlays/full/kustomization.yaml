# The highly available overlay with both components. It needs KEDA and the Prometheus operator.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: millpond
resources: [../ha]
components: [../../components/keda, ../../components/monitoring]
