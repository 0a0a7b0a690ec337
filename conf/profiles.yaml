# PIPELINE_PROFILE chooses one of these.
profiles:
  retrieval_v1:
    ingest: [validate, persist, agent_properties, plugin_wordnet, plugin_chrono, embed, archive]
    lemmatizer: wordnet    # lemmatizes the words of a question
    timeline: timeline_v1  # the profile that names the reader of a question's dates
    weights:               # of `find`'s signals; other profiles inherit those they do not set
      words: 1.0
      rare_words: 3.5
      identifier: 8.0
      meaning: 3.0
      distinct: 3.8
      nearby_words: 2.3
      nearby_meaning: 3.5
      thread_words: 1.5
      thread_meaning: 3.3
      answers: 2.0
      property: 2.0
      date: 4.8
      when: 1.9
      personal: 1.1
      opening: 1.2
      substance: 2.3
      recency: 4.0         # with `prefer_recent`
      rerank: 1.4          # with `rerank`

  timeline_v1:
    ingest: [validate, persist, agent_properties, plugin_wordnet, plugin_chrono, embed, archive]
    date_reader: chrono

  # No model: records are found by word, property and time.
  keyword_v1:
    ingest: [validate, persist, agent_properties, plugin_wordnet, plugin_chrono, archive]
