from edgeglyph.cli import main

raise SystemExit(main())
