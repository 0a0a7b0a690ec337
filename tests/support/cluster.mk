.PHONY: test-cluster test-faults

CLUSTER_TOOLS := kubernetes-server kubernetes-client etcd kustomize docker-compose prometheus seaweedfs
CLUSTER_SERVER := .tools/nats/nats-server
# What leans hardest on the broker's own behaviour. The other suites run it on the system's nats-server.
ON_ONE_SERVER := tests/services/test_loss.py tests/services/test_torn_files.py tests/services/store/test_erasure.py \
	tests/services/store/test_clearing.py tests/services/launcher/test_outside_broker.py

# The fault suite, the manifests, outages and a full disk, all on loopback; then one machine on the cluster's release.
test-cluster: setup .tools/cluster/installed $(CLUSTER_SERVER)
	$(BIN)/pytest -m cluster tests/cluster $(ARGS)
	PATH="$(CURDIR)/$(dir $(CLUSTER_SERVER)):$$PATH" $(PYTEST) $(ON_ONE_SERVER)

# The fault suite alone.
test-faults: setup $(CLUSTER_SERVER)
	$(BIN)/pytest tests/cluster/test_faults.py $(ARGS)

bench-failover bench-sizing: $(CLUSTER_SERVER)

$(CLUSTER_SERVER): scripts/fetch-nats-server | system
	scripts/fetch-nats-server $(@D)

.tools/cluster/installed: tests/support/cluster.mk
	@command -v micromamba >/dev/null || { echo "test-cluster installs its tools with micromamba; install that first" >&2; exit 1; }
	rm -rf $(@D)
	micromamba create --yes --quiet --prefix $(CURDIR)/$(@D) --channel conda-forge $(CLUSTER_TOOLS)
	@touch $@
