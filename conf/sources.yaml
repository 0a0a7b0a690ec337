# What the capture API accepts. Each type needs a processor of the same name. Your own list replaces this one whole.
source_types: [email, rss-item, article, note, document, chat, webhook]

# What `millpond serve` polls, by name. Types: folder, imap, rss, nats.
sources: {}
#  vault: {type: folder, path: ~/Notes, lane: notes}
#  mail: {type: imap, host: imap.gmail.com, user: me@example.com, password_env: MAIL_PASSWORD, lane: mail}
#  news: {type: rss, urls: [https://example.com/feed.xml], lane: news}

# What follows the event feed, by name. Types: webhook, markdown.
sinks: {}
#  mirror: {type: markdown, lane: notes, path: ~/Mirror}
#  alerts: {type: webhook, url: https://example.com/hook, secret_env: HOOK_SECRET}
