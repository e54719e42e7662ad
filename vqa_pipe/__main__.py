from vqa_pipe.cli import main

main(prog_name="vqa-pipe")
