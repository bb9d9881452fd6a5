services:
  separatrix:
    build: .
    image: separatrix
    environment:
      # The port is published on loopback only, so no key is needed. Remove this line if you publish it more widely.
      SEPARATRIX_LOCAL_ONLY: "true"
    ports:
      - "127.0.0.1:8000:8000"
    volumes:
      - data:/data
    restart: unless-stopped

volumes:
  data:
