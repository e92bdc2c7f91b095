"""``latentia fit``. A model's row in the registry names the module that has its options."""
