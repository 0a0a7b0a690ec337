.PHONY: test-cluster

CLUSTER_TOOLS := kubernetes-server kubernetes-client etcd kustomize docker-compose prometheus seaweedfs

# The manifests, the brokers' configuration and the fault suite, all on loopback.
test-cluster: setup .tools/cluster/installed
	$(BIN)/pytest -m cluster tests/cluster $(ARGS)

.tools/cluster/installed: tests/support/cluster.mk
	@command -v micromamba >/dev/null || { echo "test-cluster installs its tools with micromamba; install that first" >&2; exit 1; }
	rm -rf $(@D)
	micromamba create --yes --quiet --prefix $(CURDIR)/$(@D) --channel conda-forge $(CLUSTER_TOOLS)
	@touch $@
