"""The web workbench: settings, the server and its Django apps."""
