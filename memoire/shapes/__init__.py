"""The message shapes of the providers' APIs: the only code that knows them.

`reading.py` turns items of any shape into our `Message`s, and `writing.py` writes changed ones
back. Files, `fit`, `count_tokens`, `Memory.extend` and LangChain all go through these two.

To add an API, add a file here that ends with `SHAPE = ...`. `bedrock.py` is a short one to copy.
"""
