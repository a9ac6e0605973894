"""The one way from pairs to scores, which `train`, `experiment` and `demo` all take.

    pairs --prepare--> data --train--> checkpoint --export--> model --decode--> sentences --score

Each stage is a module with a function of its name, which takes one class of options.
"""
