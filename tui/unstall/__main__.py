from unstall.cli import main

main(prog_name="unstall")
