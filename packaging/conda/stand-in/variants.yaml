# A program accepts any later release of the major version that it was built for, so each major version has a stand-in.
peer: [mpich, mpich, mpich, openmpi, openmpi]
peer_version: [3.4.99, 4.3.99, 5.0.99, 4.1.99, 5.0.99]
zip_keys:
  - [peer, peer_version]
