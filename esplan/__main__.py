from esplan.cli.main import main

main()
