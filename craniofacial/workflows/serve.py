"""What a worker process runs."""

from craniofacial.workflows.child import serve

if __name__ == "__main__":
    serve()
