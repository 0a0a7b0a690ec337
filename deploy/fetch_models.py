"""Downloads the models that conf/plugins.yaml names, so that the image needs no network."""

from millpond.config.load import load_config
from millpond_plugins.embed.files import ModelFiles

encoder = load_config().plugins["embed"]
for name in filter(None, (encoder.model, encoder.rerank_model)):
    print(ModelFiles(name).folder)
