# PIPELINE_PROFILE chooses one of these.
profiles:
  retrieval_v1:
    ingest: [validate, persist, agent_properties, plugin_wordnet, plugin_chrono, embed, archive]
    lemmatizer: wordnet    # lemmatizes the words of a question
    timeline: timeline_v1  # the profile that names the reader of a question's dates
    weights:               # of `find`'s signals; other profiles inherit those they do not set
      words: 1.1
      rare_words: 4.0
      identifier: 8.0
      meaning: 3.0
      nearby_words: 2.4
      nearby_meaning: 3.5
      thread_words: 1.6
      thread_meaning: 3.0
      answers: 2.1
      property: 2.1
      date: 5.0
      when: 1.9
      personal: 1.1
      opening: 1.0
      substance: 2.6
      recency: 4.0         # with `prefer_recent`
      rerank: 0.4          # with `rerank`

  timeline_v1:
    ingest: [validate, persist, agent_properties, plugin_wordnet, plugin_chrono, embed, archive]
    date_reader: chrono

  # No model: records are found by word, property and time.
  keyword_v1:
    ingest: [validate, persist, agent_properties, plugin_wordnet, plugin_chrono, archive]
