from millpond_services.cli.main import main

main()
