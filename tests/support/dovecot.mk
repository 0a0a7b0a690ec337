.PHONY: dovecot

test-slow: dovecot

dovecot:
	@PATH="$$PATH:/usr/sbin" command -v dovecot >/dev/null || scripts/apt-install dovecot-imapd openssl
