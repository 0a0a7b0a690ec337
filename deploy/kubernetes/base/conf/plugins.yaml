# Laid over the shipped conf/plugins.yaml: each plugin has a host of its own.
plugins:
  wordnet: {url: "http://wordnet:8771/invoke"}
  chrono: {url: "http://chrono:8772/invoke"}
  json_leaf: {url: "http://json-leaf:8773/invoke"}
  embed: {url: "http://encoder:8775/invoke"}
  tokenizer: {url: "http://encoder:8775/tokenize/invoke"}
