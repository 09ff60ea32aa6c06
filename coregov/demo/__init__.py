"""The bundled example, taken through the whole flow."""
