"""The application: settings, the service, its jobs and the command line."""
