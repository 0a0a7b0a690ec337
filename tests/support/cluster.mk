.PHONY: test-cluster test-faults

FAULTS := tests/cluster/test_faults.py
CLUSTER_TOOLS := kubernetes-server kubernetes-client etcd kustomize docker-compose prometheus seaweedfs

# The manifests, the brokers' configuration, outages and a full disk, all on loopback.
test-cluster: setup .tools/cluster/installed
	$(BIN)/pytest -m cluster tests/cluster --ignore $(FAULTS) $(ARGS)

# Not in CI: on nats-server 2.9.10 a run can meet a fault of the broker's that docs/failures.md describes.
test-faults: setup
	$(BIN)/pytest $(FAULTS) $(ARGS)

.tools/cluster/installed: tests/support/cluster.mk
	@command -v micromamba >/dev/null || { echo "test-cluster installs its tools with micromamba; install that first" >&2; exit 1; }
	rm -rf $(@D)
	micromamba create --yes --quiet --prefix $(CURDIR)/$(@D) --channel conda-forge $(CLUSTER_TOOLS)
	@touch $@
