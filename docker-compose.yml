services:
  separatrix:
    build: .
    image: separatrix
    ports:
      - "127.0.0.1:8000:8000"
    volumes:
      - data:/data
    restart: unless-stopped

volumes:
  data:
