"""Results made elsewhere. One small adapter per format turns a file into `Result`s."""
