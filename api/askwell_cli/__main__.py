from askwell_cli.main import main

main()
