from coregov.cli.main import main

main()
