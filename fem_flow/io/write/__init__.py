"""Writers of points, ParaView files and folders."""
