"""The demo, and the scripted model server that it shares with the tests."""
