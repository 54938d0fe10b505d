from planeyard_cli.main import main

main()
