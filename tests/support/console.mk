.PHONY: chromium console-picture

test-slow: chromium

chromium:
	@command -v chromium >/dev/null || command -v chromium-browser >/dev/null || command -v google-chrome >/dev/null \
		|| scripts/apt-install chromium fonts-dejavu-core

# Takes docs/console.png afresh.
console-picture: setup chromium
	$(BIN)/python -m tests.support.console_picture
