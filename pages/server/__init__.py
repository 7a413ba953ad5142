"""What stands between the network and the pages: sign-in, and the files that Streamlit holds in memory."""
