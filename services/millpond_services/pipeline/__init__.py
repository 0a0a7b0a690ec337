"""The ingest components, and the stage that runs each as a durable consumer."""
