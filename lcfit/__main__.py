from lcfit.cli import main

main()
