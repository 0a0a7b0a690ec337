# PIPELINE_PROFILE chooses one of these.
profiles:
  retrieval_v1:
    ingest: [validate, persist, agent_properties, plugin_wordnet, plugin_chrono, embed, archive]
    lemmatizer: wordnet    # lemmatizes the words of a question
    timeline: timeline_v1  # the profile that names the reader of a question's dates
    weights:               # of `find`'s signals; other profiles inherit those they do not set
      words: 1.0
      meaning: 1.0

  timeline_v1:
    ingest: [validate, persist, agent_properties, plugin_wordnet, plugin_chrono, embed, archive]
    date_reader: chrono

  # No model: records are found by word, property and time.
  keyword_v1:
    ingest: [validate, persist, agent_properties, plugin_wordnet, plugin_chrono, archive]
