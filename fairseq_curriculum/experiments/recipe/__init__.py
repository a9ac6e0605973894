"""What a study is to run: recipes, their schema and their tables of flags."""
