# The S3 tests run against SeaweedFS, and are skipped where there is neither `weed` nor micromamba to install it.
test-slow: seaweedfs

.PHONY: seaweedfs

seaweedfs: setup
	@command -v weed >/dev/null || test -x .tools/seaweedfs/bin/weed || ! command -v micromamba >/dev/null \
		|| micromamba create --yes --quiet --prefix "$(CURDIR)/.tools/seaweedfs" --channel conda-forge seaweedfs
