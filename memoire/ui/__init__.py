"""The app: the only part of the package that imports Streamlit. None of it is public."""
