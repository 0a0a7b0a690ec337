"""One file for each group of HTTP routes. Each declares `add_routes(app, gateway)`."""
