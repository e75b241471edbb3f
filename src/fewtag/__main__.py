from fewtag.cli import main

main()
