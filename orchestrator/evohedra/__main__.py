from evohedra.cli import main

main()
