from docweir.cli import main

main()
