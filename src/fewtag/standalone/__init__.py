"""Images that are in no collection: tagging them with a saved model, and encoding them."""
