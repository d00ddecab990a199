"""Registration of inspiration and expiration, and the mechanics that follow from it."""
