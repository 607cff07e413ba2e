"""Files and Python objects as tables of named columns, whatever their cells mean."""
