# `millpond serve` starts the built-in plugins that the profile uses, on free ports, unless you give them another `url`.
# `millpond run NAME` listens on the port written here. Changing a `version` makes the sweep derive its results again.
plugins:
  wordnet:
    type: extract
    url: http://127.0.0.1:8771/invoke
    health_url: http://127.0.0.1:8771/health
    timeout: 60
    retries: 1
    optional: true
    json_input: leaves
    version: "1"
  chrono:
    type: extract
    url: http://127.0.0.1:8772/invoke
    health_url: http://127.0.0.1:8772/health
    timeout: 60
    retries: 0
    optional: true
    version: "1"
  json_leaf:
    type: extract
    url: http://127.0.0.1:8773/invoke
    health_url: http://127.0.0.1:8773/health
    timeout: 60
    retries: 0
    optional: true
    version: "1"
  duckling:  # registered only: Millpond does not include it
    type: extract
    url: http://127.0.0.1:8774/invoke
    health_url: http://127.0.0.1:8774/health
    timeout: 60
    retries: 0
    optional: true
    version: "1"
  embed:
    type: embed
    url: http://127.0.0.1:8775/invoke
    health_url: http://127.0.0.1:8775/health
    timeout: 300
    retries: 1
    optional: false
    version: "1"
    model: sentence-transformers/all-MiniLM-L6-v2  # a Hugging Face name or a folder
    rerank_model: cross-encoder/ms-marco-MiniLM-L6-v2
  tokenizer:  # counts tokens for `context`; the built-in one is a route of the encoder
    type: tokenize
    url: http://127.0.0.1:8775/tokenize/invoke
    health_url: http://127.0.0.1:8775/tokenize/health
    timeout: 10
    optional: true
