name: phaseless
display_name: phaseless
contributions:
  commands:
    - id: phaseless.read
      title: Open a scan or a result
      python_name: phaseless.viewer.reader:reader_for
    - id: phaseless.widget
      title: Reconstruct
      python_name: phaseless.viewer.widget:Reconstruct
    - id: phaseless.coded_diffraction
      title: Coded diffraction
      python_name: phaseless.viewer.samples:coded_diffraction
    - id: phaseless.hologram
      title: Hologram of beads
      python_name: phaseless.viewer.samples:hologram
    - id: phaseless.microscope
      title: Cells through focus
      python_name: phaseless.viewer.samples:microscope
    - id: phaseless.ptychography
      title: Ptychography
      python_name: phaseless.viewer.samples:ptychography
    - id: phaseless.fourier_ptychography
      title: Fourier ptychography
      python_name: phaseless.viewer.samples:fourier_ptychography
  readers:
    - command: phaseless.read
      filename_patterns: ["*.h5", "*.hdf5", "*.cxi"]
  widgets:
    - command: phaseless.widget
      display_name: Reconstruct
  sample_data:
    - command: phaseless.coded_diffraction
      key: coded-diffraction
      display_name: Coded diffraction
    - command: phaseless.hologram
      key: hologram
      display_name: Hologram of beads
    - command: phaseless.microscope
      key: microscope
      display_name: Cells through focus
    - command: phaseless.ptychography
      key: ptychography
      display_name: Ptychography
    - command: phaseless.fourier_ptychography
      key: fourier-ptychography
      display_name: Fourier ptychography
