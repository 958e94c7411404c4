"""SSLCA (Woods and Teuscher): a spiking sparse coder on a memristor crossbar."""
