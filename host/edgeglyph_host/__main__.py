from edgeglyph_host.cli import main

raise SystemExit(main())
