apiVersion: v2
name: api
version: 1.0.0
