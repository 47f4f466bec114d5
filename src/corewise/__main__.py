from corewise.cli import main

main()
