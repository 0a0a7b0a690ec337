"""The built-in plugins. Each is an ordinary HTTP service that follows the plugin protocol."""
